// Input: a packet capture.
#include "fuzz/analyse.h"
#include "fuzz/fuzz.h"
#include "source/capture/capture_source.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rpcscope;
    fuzz::analyse([&](EventSink& sink) {
        std::vector<InputStream> inputs;
        inputs.push_back(fuzz::input_of(fuzz::text_of({data, size})));
        read_captures(std::move(inputs), sink);
    });
    return 0;
}
