// What to say about owners and accounts.
#pragma once

#include "core/analysis/owners/accounts.h"

namespace vramscope {

/// What its path does not tell, such as that others hold it too. May be empty.
std::string remarkOn(const Recording& recording, const Owner& owner);
/// "Census at the detach, 8.2 s: 412,000 objects in a pause of 61 ms."
std::string describeCensus(const Recording& recording, CensusId census);

/// "libnccl.so.2", "2 workers"
std::string partLabel(const Account& account, const Account::Part& part);
/// "1.91 GiB of 2.00 GiB in use: tensors 1.78 GiB, …"
std::string describeAccount(const Account& account);

} // namespace vramscope
