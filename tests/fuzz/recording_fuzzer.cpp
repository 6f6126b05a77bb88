// Input: the plain records of a block, which get a valid checksum. One that starts as a recording does is
// taken as a whole file instead.
#include "fuzz/analyse.h"
#include "fuzz/fuzz.h"
#include "source/recording/recording_reader.h"

namespace rpcscope::fuzz {
namespace {

std::string file_of(std::string_view input) {
    using namespace recording;
    if (input.starts_with(magic)) return std::string(input);
    static BlockPacker packer;
    std::string block;
    append_varint(block, 0);  // Its number.
    return std::string(magic) + word_of(format_version) + packer.pack(block.append(input));
}

}  // namespace
}  // namespace rpcscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rpcscope;
    const std::string_view input = fuzz::text_of({data, size});
    fuzz::analyse(fuzz::last_stage_of(input), [&](EventSink& sink) {
        StackPool stacks;
        RecordingReader(fuzz::input_of(fuzz::file_of(input)), stacks).replay(sink);
    });
    return 0;
}
