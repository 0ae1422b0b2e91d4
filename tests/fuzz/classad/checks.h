/* checks.h: what must hold of any ad that a parser accepts. */
#pragma once

#include <assert.h>

#include "classad/codec.h"
#include "classad/reader.h"
#include "classad/references.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void check_encoding(const struct classad *ad)
{
    AUTO_BUFFER struct buffer encoded = {0}, before = {0}, after = {0};
    classad_encode(ad, &encoded);
    struct unpacker in = unpacker_of(buffer_bytes(&encoded));
    struct error err;
    AUTO_AD struct classad *decoded = classad_decode(&in, NULL, &err);
    assert(decoded && !unpacker_has_more(&in));
    classad_print_new(ad, &before);
    classad_print_new(decoded, &after);
    assert(strcmp(before.data, after.data) == 0);
}

/* It can be evaluated, printed in every format, and stored. */
static inline bool check_ad(struct classad *ad, void *unused)
{
    (void)unused;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_BUFFER struct buffer out = {0};
    AUTO_REFERENCES struct references references = {0};
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(ad, &at));) {
        value_print(eval_attr(evaluator, attr, ad, ad), CLASSAD_OLD, &out);
        references_of_attr(&references, attr, ad);
    }
    for (enum classad_format format = CLASSAD_FORMAT_LONG; format <= CLASSAD_FORMAT_XML; format++)
        classad_listing_add(&(struct classad_listing){.format = format}, ad, NULL, &out);
    check_encoding(ad);
    return true;
}

static inline int check_text(const uint8_t *data, size_t size, enum classad_format format)
{
    struct bytes text = {(const char *)data, size};
    struct error err;
    (void)classad_guess_format(text);
    (void)classad_read_all(text, format, "input", check_ad, NULL, &err);
    return 0;
}
