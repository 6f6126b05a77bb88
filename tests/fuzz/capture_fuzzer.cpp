// Input: a packet capture.
#include "fuzz/analyse.h"
#include "fuzz/fuzz.h"
#include "source/capture/capture_source.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rpcscope;
    const std::string_view file = fuzz::text_of({data, size});
    // A capture gives few events, so the correlator can take them all.
    fuzz::analyse(std::max(fuzz::last_stage_of(file), fuzz::Stage::correlator), [&](EventSink& sink) {
        std::vector<InputStream> inputs;
        inputs.push_back(fuzz::input_of(file));
        read_captures(std::move(inputs), sink);
    });
    return 0;
}
