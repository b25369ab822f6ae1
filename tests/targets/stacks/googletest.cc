// Three checks fail. With a second argument, a listener of the project's own aborts.
#include "input.h"

#include <gtest/gtest.h>

struct Stopper : testing::EmptyTestEventListener {
    void OnTestPartResult(const testing::TestPartResult &result) override
    {
        if (result.failed())
            abort();
    }
};

TEST(Numbers, AreSmall)
{
    EXPECT_EQ(bug == 'a' ? number : 0, 0);
    EXPECT_TRUE(bug != 'b' || number > 9);
}

TEST(Numbers, AreNegative)
{
    ASSERT_LT(bug == 'c' ? number : -1, 0);
}

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    read_input(argv[1]);
    if (argc > 2)
        testing::UnitTest::GetInstance()->listeners().Append(new Stopper);
    return RUN_ALL_TESTS();
}
