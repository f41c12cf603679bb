/* Takes a visitor's name, and greets them by a flag that lies in the next heap block.
   With -DLIMIT=48 the name can reach that flag. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef LIMIT
#define LIMIT 20
#endif

int main(void)
{
    char *name = malloc(20);
    volatile char *is_owner = malloc(1);
    if (!name || !is_owner)
        return 1;
    *is_owner = 0;
    if (read(STDIN_FILENO, name, LIMIT) < 0)
        return 2;
    const char *greeting = *is_owner ? "welcome, owner\n" : "welcome, guest\n";
    return write(STDOUT_FILENO, greeting, strlen(greeting)) < 0 ? 3 : 0;
}
