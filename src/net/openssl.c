#include "net/openssl.h"

#include <dlfcn.h>
#include <pthread.h>

/* The one whose headers these are. It brings libcrypto with it. */
#define LIBRARY "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

struct openssl_calls openssl;

static bool find_calls(void *library)
{
    bool found = true;
#define CALL(name) found &= (openssl.name = dlsym(library, #name)) != NULL;
#include "net/openssl_calls.def"
#undef CALL
    return found;
}

/* A failure is not remembered, since it may be for want of a descriptor. */
bool openssl_load(struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_loaded;
    (void)pthread_mutex_lock(&lock);
    if (!is_loaded) {
        void *library = dlopen(LIBRARY, RTLD_NOW);
        is_loaded = library && find_calls(library);
        /* Other threads may still be inside OpenSSL when the process exits. */
        if (is_loaded)
            (void)openssl.OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
        else
            error_set(err, ERROR_SYSTEM, "cannot load OpenSSL (is it installed?): %s",
                      library ? LIBRARY " lacks a function of the version that Kuntur was built with"
                              : dlerror());
    }
    bool ok = is_loaded;
    (void)pthread_mutex_unlock(&lock);
    return ok;
}
