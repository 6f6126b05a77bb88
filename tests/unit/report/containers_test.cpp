#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "report/aggregate/heavy_hitters.h"
#include "report/aggregate/in_flight_sweep.h"
#include "report/filters.h"
#include "report/histogram.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;

TEST(Histogram, PercentilesAreWithinOnePercentAndTheRestIsExact) {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> exponent(0, 40);
    std::vector<Duration> values;
    Histogram histogram;
    Duration sum{};
    while (values.size() < 10000) {
        values.emplace_back(std::llround(std::exp2(exponent(random))));
        histogram.add(values.back());
        sum += values.back();
    }
    std::sort(values.begin(), values.end());
    for (unsigned per_mille = 1; per_mille <= 1000; ++per_mille) {
        const auto exact = static_cast<double>(values[per_mille * 10 - 1].count());
        EXPECT_NEAR(static_cast<double>(histogram.quantile(per_mille).count()), exact, exact / 100);
    }
    EXPECT_EQ(histogram.min(), values.front());
    EXPECT_EQ(histogram.max(), values.back());
    EXPECT_EQ(histogram.mean(), sum / 10000);
}

TEST(Histogram, MergingEqualsAddingToOne) {
    std::array<Histogram, 2> halves;
    Histogram whole;
    for (int step = 0; step < 1000; ++step) {
        halves.at(step % 2).add(step * 37us);
        whole.add(step * 37us);
    }
    halves[0].merge(halves[1]);
    halves[0].merge(Histogram());
    EXPECT_EQ(halves[0], whole);
}

TEST(Histogram, HoldsTheExtremes) {
    Histogram histogram;
    EXPECT_EQ(histogram.min(), 0ns);
    EXPECT_EQ(histogram.quantile(500), 0ns);
    histogram.add(0ns);
    histogram.add(Duration::max());
    const std::vector<Histogram::Bucket> expected{{0ns, 1}, {Duration(std::int64_t{127} << 56), 1}};
    EXPECT_EQ(histogram.buckets(), expected);
}

struct Cost {
    Duration time{};

    [[nodiscard]] Duration cost() const { return time; }
    void absorb(const Cost& other) { time += other.time; }
};

TEST(HeavyHitters, ALateKeyOfManySmallCostsDisplacesOldOnesAndNoCostIsLost) {
    HeavyHitters<int, Cost, 16> table;
    for (int key = 1; key <= 16; ++key) table[key].time += 100ms;
    for (int key = 100; key < 2100; ++key) {
        table[0].time += 1ms;
        table[key].time += 1us;
    }
    EXPECT_LE(table.entries().size(), 16U);
    EXPECT_GT(table[0].time, 1500ms);
    Duration total = table.other().time;
    for (const auto& entry : table.entries()) total += entry.row.time;
    EXPECT_EQ(total, 1600ms + 2000ms + 2ms);
}

TEST(InFlightSweep, CountsOverlapsByGroupAndNotCallsThatOnlyTouch) {
    InFlightSweep sweep;
    for (int call = 0; call < 500; ++call) {
        sweep.add(0, Time(0ms), Time((call + 1) * 1ms));
        sweep.add(1, Time(call * 1ms), Time((call + 1) * 1ms));
    }
    EXPECT_EQ(sweep.peaks(), (std::vector<std::uint64_t>{500, 1}));
}

std::uint64_t peak_of_pipeline(int depth, std::size_t window) {
    InFlightSweep sweep(window);
    for (int call = 0; call < 5000; ++call) sweep.add(0, Time(call * 1ms), Time((call + depth) * 1ms));
    return sweep.peaks().at(0);
}

TEST(InFlightSweep, IsExactWithinItsWindowAndTooLowBeyondIt) {
    EXPECT_EQ(peak_of_pipeline(32, 64), 32U);
    EXPECT_GE(peak_of_pipeline(1000, 64), 32U);
    EXPECT_LE(peak_of_pipeline(1000, 64), 1000U);
}

bool contains(const std::string& network, const std::string& address) {
    return Network::parse(network).value().contains(Address::parse(address).value());
}

TEST(Network, MatchesByPrefix) {
    EXPECT_TRUE(contains("192.0.2.7", "::ffff:192.0.2.7"));
    EXPECT_FALSE(contains("192.0.2.7", "192.0.2.70"));
    EXPECT_TRUE(contains("192.0.2.9/25", "192.0.2.127"));
    EXPECT_FALSE(contains("192.0.2.9/25", "192.0.2.128"));
    EXPECT_TRUE(contains("2001:db8::/32", "2001:db8:1::5"));
    EXPECT_FALSE(contains("0.0.0.0/0", "2001:db8::1"));
}

TEST(Network, PrintsAsItWasWrittenAndRefusesTheRest) {
    for (const char* text : {"192.0.2.7", "192.0.2.0/24", "2001:db8::/32", "::ffff:0.0.0.0/90"}) {
        EXPECT_EQ(to_string(Network::parse(text).value()), text);
    }
    for (const char* text : {"", "host", "192.0.2.0/", "192.0.2.0/33", "::/129", "::/-1", "::/8x"}) {
        EXPECT_FALSE(Network::parse(text)) << text;
    }
}

}  // namespace
}  // namespace rpcscope
