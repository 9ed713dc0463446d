/* The images that DPC++ has wrapped into a program, a shared library or an object. */
#pragma once

#include "daemon/program/container.h"

/* Appends them, uncompressed. They may point into `elf`, which must be aligned. Fails with
 * ERR_INPUT. */
bool wrapped_images_read(Bytes elf, Arena *arena, FileImages *images, Error *err);
/* Gives the content of a zstd frame that states its size. Fails with ERR_INPUT. */
bool image_decompress(Bytes frame, Arena *arena, Bytes *content, Error *err);
