/* kuntur-access: the access point. */
#include "access/access.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_ACCESS, &access_hooks, argc, argv);
}
