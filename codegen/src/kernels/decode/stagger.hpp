#pragma once

#include <optional>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/team.hpp>

namespace ptxgen::decode_detail {

/// Makes the consumers start their products one after another, round and round. Left alone they
/// fall into step, and the tensor cores then idle while all of them unpack weights and scale sums.
/// No data depends on it.
class Stagger {
 public:
  /// For all consumers, before their first product. If it is not on, it does nothing.
  Stagger(const tile::Team& team, bool is_on) : team_{team} {
    if (!is_on) return;
    const auto is_last = team.consumer() == team.shape.consumers - 1;
    const auto own = (team.consumer() + kFirstBarrier).named("own_turn");
    barriers_ = {own, select(!is_last, own + 1, kFirstBarrier).named("next_turn")};
    team.k.if_(is_last, [&] { pass(); });
  }

  void wait() const {
    if (barriers_) team_.k.instruction("bar.sync", {barriers_->own, kThreads});
  }

  /// Lets the next consumer go on from its wait().
  void pass() const {
    if (barriers_) team_.k.instruction("bar.arrive", {barriers_->next, kThreads});
  }

  /// Takes the last pass, so that no barrier is left half full.
  void finish() const {
    if (barriers_) team_.k.if_(team_.consumer() == 0, [&] { wait(); });
  }

 private:
  static constexpr int kFirstBarrier = 1;
  static constexpr int kThreads = 2 * tile::kWarpgroupSize;

  struct Barriers {
    ptx::Val<ptx::u32> own, next;
  };

  const tile::Team& team_;
  std::optional<Barriers> barriers_;
};

}  // namespace ptxgen::decode_detail
