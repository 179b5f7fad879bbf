// What becomes of an error or a signal.

#include <new>

#include "command/commands.hpp"
#include "command/report.hpp"
#include "command/signals.hpp"

int main(int argc, char** argv) {
  using namespace ptxgen::tools;
  const auto complain = [](const char* message, ExitStatus status) {
    remark(message);
    return static_cast<int>(status);
  };
  clean_up_on_signals();
  try {
    return static_cast<int>(run_command_line(argc, argv));
  } catch (const ptxgen::Error& error) {
    return complain(error.what(), exit_status_of(error));
  } catch (const std::bad_alloc&) {
    return complain("the host is out of memory", ExitStatus::could_not_run);
  } catch (const std::exception& error) {
    return complain(error.what(), ExitStatus::could_not_run);
  }
}
