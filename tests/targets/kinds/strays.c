/* Bugs that, without a sanitizer, crash far from where they are. The input is a bug's number, a
 * victim's, and a string. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct account {
    const char *owner;
    long *balance;
    long (*fee)(long);
};

static char *volatile label, *volatile spare;
static struct account *volatile account;
static volatile long total;
static long balance;

static long flat_fee(long amount)
{
    return amount + 1;
}

APART static struct account *open_account(void)
{
    struct account *opened = malloc(sizeof *opened);
    *opened = (struct account){"nobody", &balance, flat_fee};
    return opened;
}

APART static void copy_block(const char *text, size_t length)
{
    memcpy(label, text, length); /* bug 0 */
    total++;
}

APART static void copy_string(const char *text)
{
    strcpy(label, text); /* bug 1 */
    total++;
}

APART static void copy_upper(const char *text)
{
    for (char *to = label; *text; text++)
        *to++ = *text & ~32; /* bug 2 */
}

APART static void reuse(const char *text)
{
    char *volatile old = spare;
    free(old);
    account = open_account();
    memset(old, *text, 24); /* bug 3 */
    total++;
}

APART static void drop_spare(void)
{
    free(spare); /* bug 4 */
    total++;
}

APART static void format(const char *text)
{
    sprintf(label, "<%s>", text); /* bug 6 */
    total++;
}

APART static void fill(volatile char *to, const char *text)
{
    while (*text)
        *to++ = *text++; /* bug 7 */
}

APART static void use_stack(const char *text)
{
    char word[8];
    fill(word, text);
    total += word[0];
}

/* Whichever way the compiler lays these out, one of the slots follows the title. */
struct account *slots_before[4] = {NULL, NULL, NULL, (struct account *)&balance};
char title[32] = "untitled";
struct account *slots_after[4] = {NULL, NULL, NULL, (struct account *)&balance};

APART static void set_title(const char *text)
{
    slots_before[0] = slots_after[0] = account;
    for (volatile char *to = title; text[20];)
        *to++ = *text++; /* bug 8 */
}

APART static void use_victim(int victim)
{
    if (victim == 0)
        total += strlen(account->owner);
    else if (victim == 1)
        total += *account->balance;
    else if (victim == 2)
        total += account->fee(victim);
    else
        free(account);
}

int main(int argc, char **argv)
{
    static char input[256];
    size_t size = fread(input, 1, sizeof input - 1, stdin);
    const char *text = input + 2;
    if (size < 3)
        return 0;
    label = malloc(20);
    account = open_account();
    spare = malloc(24);
    switch (input[0]) {
    case 0:
        copy_block(text, size - 2);
        break;
    case 1:
        copy_string(text);
        break;
    case 2:
        copy_upper(text);
        break;
    case 3:
        reuse(text);
        break;
    case 4:
        drop_spare();
        drop_spare();
        break;
    case 5: /* the overrun stays within the allocator's padding, and is not the cause */
        copy_block(text, 22);
        total += *(volatile char *)strchr(text, '!'); /* bug 5 */
        break;
    case 6:
        format(text);
        break;
    case 7:
        use_stack(text);
        break;
    case 8:
        set_title(text);
        account = slots_before[0] == account ? slots_after[0] : slots_before[0];
        break;
    }
    use_victim(input[1]);
    return 0;
}
