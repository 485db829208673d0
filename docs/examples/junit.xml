<?xml version="1.0" encoding="utf-8"?>
<testsuites name="pytest tests">
<testsuite name="pytest" errors="0" failures="0" skipped="0" tests="10" time="1.219">
<testcase classname="tests.test_shop" name="test_total[empty]" time="0.036" />
<testcase classname="tests.test_shop" name="test_total[two items]" time="0.027" />
<testcase classname="tests.test_shop" name="test_total[coupon: half]" time="0.030" />
<testcase classname="tests.test_shop" name="test_unknown_coupon" time="0.015" />
<testcase classname="tests.test_shop" name="test_shipping[10-5]" time="0.046" />
<testcase classname="tests.test_shop" name="test_shipping[50-0]" time="0.058" />
<testcase classname="tests.test_shop" name="test_shipping[80-0]" time="0.075" />
<testcase classname="tests.test_shop.TestCheckout" name="test_home" time="0.403" />
<testcase classname="tests.test_shop.TestCheckout" name="test_abroad" time="0.255" />
<testcase classname="tests.test_shop" name="test_version" time="0.001" /></testsuite></testsuites>
