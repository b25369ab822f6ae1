/* Opens a dictionary in the Compact C Type Format and lists its parts, as objdump --ctf does. */
#include "ctf-api.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int error;
    ctf_dict_t *dictionary = ctf_simple_open((const char *)data, size, NULL, 0, 0, NULL, 0, &error);
    for (int part = CTF_SECT_HEADER; dictionary && part <= CTF_SECT_STR; part++) {
        ctf_dump_state_t *state = NULL;
        for (char *item; (item = ctf_dump(dictionary, &state, part, NULL, NULL));)
            free(item);
    }
    ctf_dict_close(dictionary);
    return 0;
}
