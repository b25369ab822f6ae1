/* A global stays NULL unless a record opens the journal. Its one user has four callers. */
#include "records.h"

struct journal {
    long total;
};

struct journal *journal; /* if static, the compiler would see that it cannot be NULL when used */

static APART void add_entry(long amount)
{
    journal->total += amount;
}

static APART void deposit(int amount)
{
    add_entry(amount);
    sink += 1;
}

static APART void withdraw(int amount)
{
    add_entry(-amount);
    sink += 2;
}

static APART void charge(int amount)
{
    if (amount > 3)
        add_entry(-3);
    sink += 3;
}

static APART void pay_all(const uint8_t *amounts, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        add_entry(amounts[i]);
    sink += 4;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'O' && !journal)
        journal = calloc(1, sizeof *journal);
    if (letter == 'd')
        deposit(*data);
    if (letter == 'w')
        withdraw(*data);
    if (letter == 'c')
        charge(*data);
    if (letter == 'p')
        pay_all(data, size);
}
