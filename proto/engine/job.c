#include "proto/engine/job.h"

void put_image_recipe(Buffer *out, const ImageRecipe *recipe)
{
    put_u32(out, recipe->product);
    put_text(out, recipe->triple);
    put_text(out, recipe->extensions);
    put_text(out, recipe->processor);
    put_u32(out, recipe->debug_info);
    put_u32(out, recipe->emulate_spec_constants);
    put_u32(out, recipe->has_fallback);
    put_u32(out, (uint32_t)recipe->modules.count);
    vec_each (module, &recipe->modules) {
        put_u32(out, (uint32_t)module->choices.count);
        vec_each (choice, &module->choices) {
            put_u32(out, choice->symbol);
            put_u32(out, choice->role);
            put_u32(out, choice->name_size);
        }
    }
}

ImageRecipe get_image_recipe(Reader *in, Arena *arena)
{
    ImageRecipe recipe = { .product = get_index(in, PRODUCT_COUNT) };
    recipe.triple = get_text(in);
    recipe.extensions = get_text(in);
    recipe.processor = get_text(in);
    recipe.debug_info = get_u32(in);
    recipe.emulate_spec_constants = get_u32(in);
    recipe.has_fallback = get_u32(in);
    for (size_t modules = get_count(in, sizeof(uint32_t)); modules; modules--) {
        ModuleChoices module = { 0 };
        for (size_t choices = get_count(in, 2 * sizeof(uint32_t)); choices; choices--) {
            Choice choice = { .symbol = get_u32(in) };
            choice.role = get_index(in, ROLE_COUNT);
            choice.name_size = get_u32(in);
            vec_push(arena, &module.choices, choice);
        }
        vec_push(arena, &recipe.modules, module);
    }
    return recipe;
}

void put_image_files(Buffer *out, const ImageFiles *files)
{
    put_strings(out, &files->modules);
    put_text(out, files->output);
    put_text(out, files->resident);
}

ImageFiles get_image_files(Reader *in, Arena *arena)
{
    ImageFiles files = { .modules = get_strings(in, arena) };
    files.output = get_text(in);
    files.resident = get_text(in);
    return files;
}

void put_image_report(Buffer *out, const ImageReport *report)
{
    put_u32(out, report->unvalidated);
    put_u64(out, report->peak_memory);
    put_text(out, report->warnings);
    put_text(out, report->properties);
}

ImageReport get_image_report(Reader *in)
{
    ImageReport report = { .unvalidated = get_u32(in) };
    report.peak_memory = get_u64(in);
    report.warnings = get_text(in);
    report.properties = get_text(in);
    return report;
}
