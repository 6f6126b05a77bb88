#include "symbols/function_ranges.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "symbols/frame_table.h"

// The encodings are those of the Linux Standard Base, "Exception Frames".

namespace rpcscope::symbols {
namespace {

constexpr std::uint8_t format_mask = 0x0f;

/// 0 for the formats that linkers do not use for code addresses.
std::size_t encoded_size(std::uint8_t encoding) {
    switch (encoding & format_mask) {
        case DW_EH_PE_udata4:
        case DW_EH_PE_sdata4: return 4;
        case DW_EH_PE_absptr:
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8: return 8;
        default: return 0;
    }
}

std::uint64_t read_encoded(const std::uint8_t* bytes, std::uint8_t encoding) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes, encoded_size(encoding));
    if ((encoding & format_mask) != DW_EH_PE_sdata4) return value;
    return static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(value)});
}

/// How the FDEs of this CIE encode addresses: the operand of the augmentation letter R.
std::uint8_t address_encoding(const Dwarf_CIE& cie) {
    std::size_t position = 0;
    for (const char letter : std::string_view(cie.augmentation)) {
        if (letter != 'R' && letter != 'L' && letter != 'P') continue;
        if (position >= cie.augmentation_data_size) return DW_EH_PE_omit;
        const std::uint8_t operand = cie.augmentation_data[position++];
        if (letter == 'R') return operand;
        if (letter != 'P') continue;
        if (encoded_size(operand) == 0) return DW_EH_PE_omit;
        position += encoded_size(operand);
    }
    return DW_EH_PE_absptr;
}

/// `own_address` is where the FDE's first field is loaded.
std::optional<AddressRange> extent(const Dwarf_FDE& fde, std::uint8_t encoding, std::uint64_t own_address) {
    const std::size_t size = encoded_size(encoding);
    const int relative_to = encoding & ~format_mask;
    if (size == 0 || fde.end - fde.start < static_cast<std::ptrdiff_t>(2 * size)) return std::nullopt;
    if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel) return std::nullopt;
    const std::uint64_t start =
        read_encoded(fde.start, encoding) + (relative_to == DW_EH_PE_pcrel ? own_address : 0);
    const std::uint64_t length = read_encoded(fde.start + size, encoding);
    if (length == 0) return std::nullopt;
    return AddressRange{start, start + length};
}

}  // namespace

std::vector<AddressRange> read_function_ranges(const ElfFile& file, bool from_eh_frame) {
    const auto table =
        FrameTable::of(file, from_eh_frame ? FrameSection::eh_frame : FrameSection::debug_frame);
    return table ? table->function_ranges() : std::vector<AddressRange>();
}

std::vector<AddressRange> read_function_ranges(Elf* file, Elf_Scn* section, bool from_eh_frame) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Shdr header;
    if (data == nullptr || data->d_buf == nullptr || gelf_getshdr(section, &header) == nullptr) return {};
    const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(file, nullptr));
    const auto* first_byte = static_cast<const std::uint8_t*>(data->d_buf);

    std::vector<AddressRange> ranges;
    absl::flat_hash_map<Dwarf_Off, std::uint8_t> encodings;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, data, from_eh_frame, offset, &next, &entry) == 0; offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[offset] = address_encoding(entry.cie);
        } else if (const auto cie = encodings.find(entry.fde.CIE_pointer); cie != encodings.end()) {
            const auto position = static_cast<std::uint64_t>(entry.fde.start - first_byte);
            if (auto range = extent(entry.fde, cie->second, header.sh_addr + position)) {
                ranges.push_back(*range);
            }
        }
    }
    sort_by_start(ranges);
    return ranges;
}

}  // namespace rpcscope::symbols
