/* reader.h: ads from text, in each form that print.h writes. */
#pragma once

#include "classad/print.h"

/* Borrows the ad; returns false to stop early. */
typedef bool classad_visitor(struct classad *ad, void *context);

enum classad_format classad_guess_format(struct bytes text);

/* Errors give "name" and the line. A BOM and CRLF line ends are harmless. */
bool classad_read_all(struct bytes text, enum classad_format format, const char *name, classad_visitor *visit,
                      void *context, struct error *err);
