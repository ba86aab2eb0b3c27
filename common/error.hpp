#pragma once

#include <stdexcept>
#include <string>

namespace cudavision {

// The exception for all errors. Its message is shown to the user unchanged, so it names the cause.
class Error : public std::runtime_error {
 public:
  enum class Kind { kSettings, kInput, kDevice, kOutOfMemory };

  Error(Kind kind, const std::string& cause) : std::runtime_error(cause), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// Thrown when an algorithm's cancellation check returns true. It is not reported as an error.
struct CancelledError {};

inline Error make_property_error(const std::string& property, const std::string& cause) {
  return {Error::Kind::kSettings, property + ": " + cause};
}

}  // namespace cudavision
