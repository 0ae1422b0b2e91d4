/* kuntur-local: the execute daemon, in the role of running its own access point's local jobs. */
#include "execute/execute.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_LOCAL, &execute_hooks, argc, argv);
}
