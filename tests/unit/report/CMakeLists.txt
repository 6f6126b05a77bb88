add_unit_tests(report
    causes_test.cpp containers_test.cpp filters_test.cpp findings_test.cpp gaps_test.cpp
    merge_order_test.cpp report_builder_test.cpp tables_test.cpp)
