#pragma once

#include <vector>

#include "symbols/address_range.h"
#include "symbols/elf_file.h"

namespace rpcscope::symbols {

/// The sorted extents of the FDEs in .eh_frame, or else .debug_frame: where a stripped file's functions
/// begin and end. libdw tells only the extent of one row of an FDE.
std::vector<AddressRange> read_function_ranges(const ElfFile& file, bool from_eh_frame);
/// The same for a section that is in memory.
std::vector<AddressRange> read_function_ranges(Elf* file, Elf_Scn* section, bool from_eh_frame);

}  // namespace rpcscope::symbols
