/* kuntur-manager: the pool's collector and negotiator. */
#include "manager/manager.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_MANAGER, &manager_hooks, argc, argv);
}
