#include "base/signal_name.h"

#include <signal.h>

#include "base/text.h"

#define NAMED(name) [SIG##name] = #name

static const char *const names[NSIG] = {
    NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),  NAMED(TRAP),   NAMED(ABRT), NAMED(BUS),
    NAMED(FPE),  NAMED(KILL),   NAMED(USR1), NAMED(SEGV), NAMED(USR2),   NAMED(PIPE), NAMED(ALRM),
    NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT), NAMED(STOP),   NAMED(TSTP), NAMED(TTIN),
    NAMED(TTOU), NAMED(URG),    NAMED(XCPU), NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),
    NAMED(POLL), NAMED(PWR),    NAMED(SYS),
};

const char *signal_name(int number)
{
    return number > 0 && number < NSIG ? names[number] : NULL;
}

int signal_named(const char *name)
{
    const char *bare = text_after_nocase(name, "SIG") ?: name;
    for (int number = 1; number < NSIG; number++)
        if (names[number] && text_equal_nocase(names[number], bare))
            return number;
    return 0;
}
