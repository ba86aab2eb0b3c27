#include "tests/bench/table.hpp"

#include <array>
#include <iostream>
#include <thread>

#include "common/text.hpp"

namespace cudavision::bench {
namespace {

constexpr int kNameWidth = 47;
constexpr std::array kColumns{"kernel",  "target",    "alone", "peer",   "peer_us",  "peer_x",
                              "on_cuda", "on_system", "cpu",   "opencv", "opencv_x", "gpu_b_px"};

std::string format_cell(const Row::mapped_type& cell, bool json) {
  if (const auto* text = std::get_if<std::string>(&cell)) return json ? '"' + *text + '"' : *text;
  const double number = std::get<double>(cell);
  return format_text("{:.{}f}", number, number < 100 ? 1 : 0);
}

}  // namespace

Table::Table(bool json) : json_(json) {
  if (json_) {
    std::cout << '[';
    return;
  }
  std::cout << "Microseconds a frame. alone: kernel calls that do not overlap. _x: a peer's time "
               "over ours.\n"
               "gpu_b_px: scratch bytes a pixel. Both CPU sides may use "
            << std::thread::hardware_concurrency() << " threads.\n"
            << format_text("{:{}}", "case", kNameWidth);
  for (const char* column : kColumns) std::cout << format_text("{:>10}", column);
  std::cout << '\n';
}

Table::~Table() {
  if (json_) std::cout << "\n]\n";
}

void Table::print(const Row& row) {
  std::string line;
  if (json_) {
    for (const auto& [column, cell] : row) {
      line +=
          format_text("{}\"{}\": {}", line.empty() ? "" : ", ", column, format_cell(cell, true));
    }
    std::cout << (is_empty_ ? "\n{" : ",\n{") << line << '}';
  } else {
    line = format_text("{:{}}", format_cell(row.at("case"), false), kNameWidth);
    for (const char* column : kColumns) {
      line += format_text("{:>10}", row.contains(column) ? format_cell(row.at(column), false) : "");
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::cout << line << (row.contains("note") ? "  " + format_cell(row.at("note"), false) : "")
              << '\n';
  }
  std::cout.flush();
  is_empty_ = false;
}

}  // namespace cudavision::bench
