/* Values, ads and listings of ads as text. */
#include "classad/print.h"

#include "classad/formats.h"

#define XML_HEADER "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n"

static const struct {
    const char *opening, *separator, *ending, *if_empty;
} frames[] = {
    [CLASSAD_FORMAT_LONG] = {"", "", "", ""},
    [CLASSAD_FORMAT_NEW] = {"{\n", ",\n", "}\n", ""},
    [CLASSAD_FORMAT_JSON] = {"[\n", ",\n", "]\n", ""},
    [CLASSAD_FORMAT_JSON_LINES] = {"", "", "", ""},
    [CLASSAD_FORMAT_XML] = {XML_HEADER, "", "</classads>\n", XML_HEADER "</classads>\n"},
};

void value_print(struct value value, enum classad_syntax syntax, struct buffer *out)
{
    unparse_value(without_fraction_of_time(value), style_of(syntax), out);
}

bool classad_print_attr(const struct classad *ad, attr_id attr, enum classad_syntax syntax,
                        struct buffer *out)
{
    const struct definition *definition = classad_find(ad, attr);
    if (!definition)
        return false;
    struct node node = definition_node(definition);
    unparse(&node, style_of(syntax), out);
    return true;
}

static void print_lines(const struct members *members, struct buffer *out)
{
    VEC_FOREACH (member, members) {
        unparse_member_name(member, STYLE_OLD, out);
        buffer_add_text(out, " = ");
        unparse(&member->node, STYLE_OLD, out);
        buffer_add_char(out, '\n');
    }
}

void classad_print_long(const struct classad *ad, const struct attr_set *only, struct buffer *out)
{
    AUTO_MEMBERS struct members members = members_of(ad, only, ORDER_BY_NAME);
    print_lines(&members, out);
}

void classad_print_new(const struct classad *ad, struct buffer *out)
{
    unparse_value(ad_value(&(struct scope){.ad = ad}), STYLE_NEW, out);
}

void classad_listing_add(struct classad_listing *listing, const struct classad *ad,
                         const struct attr_set *only, struct buffer *out)
{
    enum classad_format format = listing->format;
    AUTO_MEMBERS struct members members = members_of(ad, only, ORDER_BY_NAME);
    if (format == CLASSAD_FORMAT_LONG && !members.count)
        return;
    buffer_add_text(out, listing->count++ ? frames[format].separator : frames[format].opening);
    if (format == CLASSAD_FORMAT_LONG)
        print_lines(&members, out);
    else if (format == CLASSAD_FORMAT_NEW)
        unparse_members(&members, STYLE_NEW, out);
    else if (format == CLASSAD_FORMAT_XML)
        xml_print_members(&members, out);
    else
        json_print_members(&members, format == CLASSAD_FORMAT_JSON_LINES, out);
    buffer_add_text(out, format == CLASSAD_FORMAT_XML && listing->spaced ? "\n\n" : "\n");
}

void classad_listing_end(struct classad_listing *listing, struct buffer *out)
{
    buffer_add_text(out, listing->count ? frames[listing->format].ending : frames[listing->format].if_empty);
}
