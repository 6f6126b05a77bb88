#pragma once

#include <array>
#include <cstdint>

#include "correlate/phases.h"

namespace rpcscope::output {

/// How every output draws a phase.
struct PhaseStyle {
    char letter;
    std::uint32_t rgb;
    std::uint8_t terminal_colour;     ///< A close one among xterm's 256.
    bool dark;                        ///< Text on it should be white.
    std::uint32_t rgb_on_dark = rgb;  ///< Lighter, where `rgb` would vanish on a dark page.
};

/// The common phases have Okabe and Ito's colours for colour-blind readers; the rest are from Paul Tol's.
inline constexpr std::array<PhaseStyle, correlate::all_phases.size()> phase_styles{{
    {'q', 0x56b4e9, 74, false},           // socket_queue
    {'r', 0xcceeff, 195, false},          // receive
    {'k', 0x0072b2, 25, true},            // worker_queue
    {'c', 0x009e73, 36, false},           // cpu
    {'u', 0x666633, 58, true, 0x85853d},  // run_queue
    {'L', 0xd55e00, 166, false},          // lock
    {'i', 0xe69f00, 214, false},          // io
    {'d', 0x882255, 89, true, 0xb02e6e},  // downstream
    {'w', 0xf0e442, 227, false},          // wait
    {'s', 0xcc79a7, 175, false},          // send
    {'x', 0x332288, 54, true, 0x7460dc},  // retransmit
    {'.', 0xbbbbbb, 250, false},          // unattributed
}};

constexpr const PhaseStyle& style_of(correlate::Phase phase) {
    return phase_styles[static_cast<std::size_t>(phase)];
}

}  // namespace rpcscope::output
