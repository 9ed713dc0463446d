#include "daemon/program/mode_note.h"

#include "daemon/program/objects.h"

#include <elf.h>

#define SECTION ".note.syclink"
#define OWNER "syclink"

/* Its type is the mode. */
typedef struct {
    Elf64_Nhdr header;
    char owner[sizeof OWNER];
} Note;

/* Without the second section, a linker would make the program's stack executable. */
#define SECTION_NAMES "\0" SECTION "\0.note.GNU-stack\0.shstrtab"

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[4];
    Note note;
    char names[sizeof SECTION_NAMES];
} Object;

Bytes mode_note_object(Arena *arena, LinkMode mode, Bytes like)
{
    Elf64_Ehdr model = { 0 };
    memcpy(&model, like.data, like.size < sizeof model ? like.size : sizeof model);
    Object *object = arena_new(arena, Object);
    object->header = (Elf64_Ehdr){ .e_type = ET_REL,
                                   .e_machine = model.e_machine,
                                   .e_version = EV_CURRENT,
                                   .e_shoff = offsetof(Object, sections),
                                   .e_flags = model.e_flags,
                                   .e_ehsize = sizeof(Elf64_Ehdr),
                                   .e_shentsize = sizeof(Elf64_Shdr),
                                   .e_shnum = COUNT_OF(object->sections),
                                   .e_shstrndx = COUNT_OF(object->sections) - 1 };
    memcpy(object->header.e_ident, model.e_ident, EI_NIDENT);
    object->sections[1] = (Elf64_Shdr){ .sh_name = 1,
                                        .sh_type = SHT_NOTE,
                                        .sh_flags = SHF_ALLOC,
                                        .sh_offset = offsetof(Object, note),
                                        .sh_size = sizeof(Note),
                                        .sh_addralign = 4 };
    object->sections[2] = (Elf64_Shdr){ .sh_name = 1 + sizeof SECTION,
                                        .sh_type = SHT_PROGBITS,
                                        .sh_offset = offsetof(Object, names),
                                        .sh_addralign = 1 };
    object->sections[3] = (Elf64_Shdr){ .sh_name = sizeof SECTION_NAMES - sizeof ".shstrtab",
                                        .sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(Object, names),
                                        .sh_size = sizeof SECTION_NAMES,
                                        .sh_addralign = 1 };
    object->note = (Note){ { .n_namesz = sizeof OWNER, .n_type = mode }, OWNER };
    memcpy(object->names, SECTION_NAMES, sizeof SECTION_NAMES);
    return (Bytes){ (const char *)object, sizeof *object };
}

const char *mode_note_source(Arena *arena)
{
    return text_format(arena,
                       "__asm__(\".pushsection " SECTION ",\\\"a\\\",%%note\\n.balign 4\\n"
                       ".long %zu,0,%d\\n.asciz \\\"" OWNER "\\\"\\n.popsection\");",
                       sizeof OWNER, MODE_INCREMENTAL);
}

bool mode_note_read(Bytes elf, Arena *arena, LinkMode *mode, Error *err)
{
    Parts sections = { 0 };
    if (!elf_sections(elf, SECTION, arena, &sections, err))
        return false;
    vec_each (section, &sections)
        for (size_t at = 0; at + sizeof(Note) <= section->content.size; at += sizeof(Note)) {
            Note note;
            memcpy(&note, section->content.data + at, sizeof note);
            if (note.header.n_type > *mode && note.header.n_type <= MODE_NATIVE)
                *mode = (LinkMode)note.header.n_type;
        }
    return true;
}
