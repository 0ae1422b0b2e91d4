/* kuntur-execute: runs jobs on this machine for the pool. */
#include "execute/execute.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_EXECUTE, &execute_hooks, argc, argv);
}
