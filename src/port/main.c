/* kuntur-port. */
#include "port/port.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_PORT, &port_hooks, argc, argv);
}
