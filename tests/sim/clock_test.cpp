#include <algorithm>

#include "order/clock.hpp"
#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace sim;

TEST_CASE("clocks that are joined in any order give each agent the latest of its times") {
  struct Range {
    Agent first, end;
    Time time;
  };
  Random random{1};
  const auto agent = [&] {
    Agent number = 0;
    for (const int shift : {0, 16, 22, 28, 52})
      number += random.pick<Agent>({0, 0, 1, 63}) << shift;
    return number;
  };
  for (int round = 0; round < 300; ++round) {
    std::vector<Range> ranges(8);
    std::array<Clock, 2> halves;
    for (Range& range : ranges) {
      range.first = agent();
      range.end = std::max(range.first + random.pick({0, 1, 32}), random.pick<Agent>({0, agent()}));
      range.time = random.pick<Time>({1, 2, 3, 4, kForever});
      halves[random.between(0, 1)].join({range.first, range.end, in_all_views(range.time)});
    }
    halves[0].join(halves[1]);
    for (const Range& near : ranges) {
      for (const Agent each : {near.first - 1, near.first, near.end - 1, near.end, agent()}) {
        Time latest = 0;
        for (const Range& range : ranges)
          latest = std::max(latest, range.first <= each && each < range.end ? range.time : 0);
        CHECK(halves[0].at(each) == in_all_views(latest));
      }
    }
  }
}

}  // namespace
}  // namespace ptxgen::test
