// Somebody else's library under a name of the driver's. Loading it ends the process.
#include <stdlib.h>

__attribute__((constructor)) static void end_the_process() {
    _Exit(99);
}
