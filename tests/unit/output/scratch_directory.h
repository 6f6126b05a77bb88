#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "base/failure.h"
#include "unit/layers.h"

namespace rpcscope {

/// A fixture with an empty directory of its own.
class ScratchDirectory : public testing::Test {
  protected:
    void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(directory_); }

    [[nodiscard]] std::string path(const std::string& name) const { return directory_ + "/" + name; }
    void put(const std::string& name, const std::string& text) const { std::ofstream(path(name)) << text; }

    [[nodiscard]] std::string contents(const std::string& name) const {
        std::ostringstream text;
        text << std::ifstream(path(name)).rdbuf();
        return text.str();
    }

    [[nodiscard]] std::ptrdiff_t file_count() const {
        return std::distance(std::filesystem::directory_iterator(directory_), {});
    }

  private:
    std::string directory_ = testing::TempDir() + "rpcscope-test-XXXXXX";
};

/// The cause of the Failure that `action` throws, which must have a hint.
template <typename Action>
std::string failure_of(Action action) {
    try {
        action();
    } catch (const Failure& failure) {
        EXPECT_NE(failure.hint(), "");
        return failure.what();
    }
    return "no failure";
}

}  // namespace rpcscope
