#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "common/text.hpp"
#include "tools/cudavision/batch.hpp"
#include "tools/cudavision/options.hpp"
#include "tools/cudavision/terminal.hpp"

namespace cudavision::cli {
namespace {

constexpr int kErrorStatus = 1, kUsageStatus = 2, kDamagedInputStatus = 3, kSignalStatusBase = 128;

void print_summary(Terminal& terminal, const std::vector<std::string>& inputs, size_t total,
                   const char* outcome) {
  constexpr size_t kMaxListedCount = 10;
  if (inputs.empty()) return;
  std::string text = format_text("{} of {} inputs {}:", inputs.size(), total, outcome);
  for (size_t i = 0; i < std::min(inputs.size(), kMaxListedCount); ++i)
    text += (i > 0 ? ", " : " ") + inputs[i];
  terminal.print_notice(inputs.size() > kMaxListedCount ? text + " and more" : text);
}

int run_command(int argc, char** argv, Terminal& terminal) {
  const Options options = parse_options(argc, argv);
  if (options.prints_version) return std::puts("cudavision " VERSION) < 0 ? kErrorStatus : 0;
  Batch batch(options, terminal);
  const Batch::Summary summary = batch.run();
  if (options.is_plural) {
    print_summary(terminal, summary.damaged_inputs, options.jobs.size(), "are damaged");
    print_summary(terminal, summary.failed_inputs, options.jobs.size(), "failed");
  }
  if (!summary.failed_inputs.empty()) return kErrorStatus;
  const int status = summary.signal != 0              ? kSignalStatusBase + summary.signal
                     : summary.damaged_inputs.empty() ? 0
                                                      : kDamagedInputStatus;
  terminal.flush();
  // A reader that has closed the pipe, as head does, has all that it needs.
  const int error = terminal.get_result_error();
  if (error != 0 && error != EPIPE)
    throw std::runtime_error(std::string("cannot write the results: ") + g_strerror(error));
  // Every output is closed.
  if (status == 0 && batch.can_skip_cleanup()) {
    std::fflush(nullptr);
    std::_Exit(status);
  }
  return status;
}

}  // namespace
}  // namespace cudavision::cli

int main(int argc, char** argv) {
  using namespace cudavision::cli;
  std::setlocale(LC_CTYPE, "");
  Terminal terminal;
  try {
    return run_command(argc, argv, terminal);
  } catch (const UsageError& error) {
    terminal.print_notice(std::string(error.what()) + "; see cudavision --help");
    return kUsageStatus;
  } catch (const std::exception& error) {
    terminal.print_notice(error.what());
    return kErrorStatus;
  }
}
