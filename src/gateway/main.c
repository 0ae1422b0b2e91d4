/* kuntur-gateway. */
#include "gateway/gateway.h"

int main(int argc, char **argv)
{
    return service_main(ROLE_GATEWAY, &gateway_hooks, argc, argv);
}
