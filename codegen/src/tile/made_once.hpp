#pragma once

#include <map>

namespace ptxgen::tile {

/// Keeps a generator from emitting the same instructions twice.
template <class Key, class Result, class Make>
const Result& made_once(std::map<Key, Result>& made, const Key& key, const Make& make) {
  const auto found = made.find(key);
  return found != made.end() ? found->second : made.emplace(key, make()).first->second;
}

}  // namespace ptxgen::tile
