// write_seeds FOLDER SAMPLE-RECORDING: makes a folder of seeds in FOLDER for each fuzzer.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/seeds/seeds.h"

int main(int argc, char** argv) try {
    using namespace rpcscope::fuzz;
    if (argc != 3) throw std::invalid_argument("usage: write_seeds FOLDER SAMPLE-RECORDING");
    const auto write = [&](const char* fuzzer, const Seeds& seeds) {
        const auto folder = std::filesystem::path(argv[1]) / fuzzer;
        std::filesystem::create_directories(folder);
        for (std::size_t index = 0; index < seeds.size(); ++index) {
            std::ofstream file(folder / std::to_string(index));
            file.exceptions(std::ios::failbit | std::ios::badbit);
            file << seeds[index] << std::flush;
        }
    };
    write("framer", framer_seeds());
    write("oncrpc", oncrpc_seeds());
    write("nfs4", nfs4_seeds());
    write("rx", rx_seeds());
    write("capture", capture_seeds());
    write("recording", recording_seeds(argv[2]));
    write("report", report_seeds());
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
