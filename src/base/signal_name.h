/* signal_name.h: signals by name. glibc has a call for this only since 2.32. */
#pragma once

/* Without "SIG". NULL if no signal of that number has a name. */
const char *signal_name(int number);

/* In any case, with or without "SIG". 0 if there is none. */
int signal_named(const char *name);
