#pragma once

#include <memory>
#include <mutex>

namespace sourcefit {

/// A value that is computed on first use, by one thread. Copies share it.
template <typename Value>
class Lazy {
 public:
  template <typename Compute>
  const Value& get(const Compute& compute) const {
    std::call_once(state_->flag, [&] { state_->value = std::make_shared<const Value>(compute()); });
    return *state_->value;
  }

 private:
  struct State {
    std::once_flag flag;
    std::shared_ptr<const Value> value;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// The value that was last computed, with the object that it was computed for. Safe to use from several
/// threads.
template <typename Value>
class LastResultCache {
 public:
  template <typename Compute>
  Value get(const std::shared_ptr<const void>& argument, const Compute& compute) const {
    std::unique_lock lock(mutex_);
    if (argument_.lock() == argument) return value_;
    lock.unlock();
    Value value = compute();
    lock.lock();
    argument_ = argument;
    return value_ = std::move(value);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const void> argument_;
  mutable Value value_;
};

}  // namespace sourcefit
