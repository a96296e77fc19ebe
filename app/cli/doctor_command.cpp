#include <array>
#include <iomanip>
#include <iostream>

#include "app/cli/commands.h"
#include "capture/host/session/doctor.h"
#include "core/base/text.h"

namespace vramscope::cli {

int doctor(std::optional<pid_t> pid) {
    constexpr std::array kVerdicts{"ok", "limited", "broken"};
    int status = kDone;
    for (const Check& check : pid ? checkProcess(*pid) : checkMachine()) {
        std::cout << std::left << std::setw(9) << kVerdicts[check.verdict] << std::setw(10) << check.subject
                  << printable(check.finding) << '\n';
        if (check.verdict == Check::Broken) status = kFailed;
    }
    return status;
}

} // namespace vramscope::cli
