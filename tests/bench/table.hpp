#pragma once

#include <map>
#include <string>
#include <variant>

namespace cudavision::bench {

// Cells by the names of their columns.
using Row = std::map<std::string, std::variant<double, std::string>>;

// Prints rows as they come, as aligned text or as a JSON array.
class Table {
 public:
  explicit Table(bool json);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  void print(const Row& row);

 private:
  bool json_;
  bool is_empty_ = true;
};

}  // namespace cudavision::bench
