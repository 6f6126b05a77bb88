#include "source/capture/container.h"

namespace rpcscope::source::capture {

Container::Bytes Container::take_unless_ended(std::size_t bytes) {
    // It grows with what the file holds, and not with what a header claims.
    constexpr std::size_t smallest_step = 2048;
    std::size_t filled = 0;
    while (filled < bytes) {
        if (filled == buffer_.size()) buffer_.resize(std::max(2 * filled, smallest_step));
        const std::size_t wanted = std::min(bytes, buffer_.size());
        filled += input_.read({buffer_.data() + filled, wanted - filled});
        if (filled == 0) break;
        if (filled < wanted) throw CutOff();
    }
    return {buffer_.data(), filled};
}

Container::Bytes Container::take(std::size_t bytes) {
    const Bytes taken = take_unless_ended(bytes);
    if (taken.size() < bytes) throw CutOff();
    return taken;
}

bool Container::adopt_order(Bytes word, std::uint32_t magic) {
    if (u32(word, 0) == __builtin_bswap32(magic)) swapped_ = !swapped_;
    return u32(word, 0) == magic;
}

}  // namespace rpcscope::source::capture
