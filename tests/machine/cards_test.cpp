#include "machine/cards.hpp"

#include "support/expect.hpp"

namespace filprove::machine {
namespace {

const std::string kUuid = "GPU-5f3c9a01-77de-4b20-8c11-0123456789ab";

TEST(CardName, IsReadAsAnyToolPrintsIt) {
  for (const char* text : {"0000:c1:00.0", "00000000:C1:00.0", "c1:00.0", " 0000:C1:00.0 "}) {
    EXPECT_EQ(parse_card_name(text), "0000:c1:00.0");
  }
  for (const std::string& text : {kUuid, kUuid.substr(4), std::string("gpu-5F3C9A01-77DE-4B20-8C11-0123456789AB")}) {
    EXPECT_EQ(parse_card_name(text), kUuid);
  }
  EXPECT_EQ(parse_card_name("01"), "1");
  for (const char* text : {"", " ", "-1", "1024", "gpu0", "GPU-5f3c9a01", "c1:00", "H100"}) {
    EXPECT_TRUE(test::fails([&] { parse_card_name(text); }, Fault::usage, {})) << text;
  }
}

TEST(CardChoice, FindsEachCardByAnyNameAndTellsWhichAreMissing) {
  const std::vector<cuda::Device> usable{{.ordinal = 0, .address = "0000:c1:00.0", .uuid = "GPU-other"},
                                         {.ordinal = 1, .address = "0000:01:00.0", .uuid = kUuid}};
  const auto ordinals = [&](const std::vector<std::string>& names) {
    std::vector<int> chosen;
    for (const cuda::Device& card : choose_cards(names, usable).cards) chosen.push_back(card.ordinal);
    return chosen;
  };
  EXPECT_EQ(ordinals({}), (std::vector{0, 1}));
  EXPECT_EQ(ordinals({kUuid, "7", "0000:c1:00.0"}), (std::vector{1, 0}));
  EXPECT_EQ(ordinals({"1", kUuid, "1"}), (std::vector{1, 1}));
  EXPECT_EQ(choose_cards({"7", "0", "0000:02:00.0"}, usable).missing, (std::vector<std::string>{"7", "0000:02:00.0"}));
  EXPECT_EQ(identity_of(usable[1]), kUuid + ", PCI 0000:01:00.0");
}

}  // namespace
}  // namespace filprove::machine
