add_unit_tests(correlate
    holders_test.cpp ordinary_calls_test.cpp outcomes_test.cpp phases_test.cpp random_rx_test.cpp
    random_streams_test.cpp rx_subjects_test.cpp rx_test.cpp slab_test.cpp time_budget_test.cpp)
