#include "log_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;
using Catch::Contains;

namespace {

/// Twelve rows, 2 s apart. {0} is the row's number, {1} its second, and {2} and {3} are the readings in
/// thousandths.
std::string format_rows(const std::string& pattern, int first = 0, int end = 12) {
  std::string text;
  for (int row = first; row < end; ++row)
    text += fmt::format(fmt::runtime(pattern), row + 1, 2 * row, 100 + 7 * row, 900 - 3 * row) + "\r\n";
  return text;
}

const std::string labview_segment =
    "\t\r\nChannels\t2\t\t\r\nSamples\t1\t1\t\r\nDate\t2025/04/03\t2025/04/"
    "03\t\r\nTime\t13:54:19.25\t13:54:19.25\t\r\n"
    "Y_Unit_Label\tDeg C\tDeg "
    "C\t\r\nX0\t0.0E+0\t0.0E+0\t\r\nDelta_X\t2.000000\t2.000000\t\r\n***End_of_Header***\t\t\t\r\n"
    "X_Value\tA\tB\tComment\r\n";
const std::string labview_header =
    "LabVIEW Measurement\t\r\nWriter_Version\t2\r\nSeparator\tTab\r\n***End_of_Header***\t\r\n";
const std::string labview_row = "{1}.000000\t20.{2}\t21.{3}";

}  // namespace

TEST_CASE("Loggers' files read as they come") {
  const auto [maker, text] = GENERATE(table<std::string, std::string>(
      {{"LabVIEW", labview_header + labview_segment + format_rows(labview_row)},
       {"LabVIEW, a header for each segment", labview_header + labview_segment +
                                                  format_rows(labview_row, 0, 6) + labview_segment +
                                                  format_rows(labview_row, 6)},
       {"Keysight",
        "Name:,Rod\r\nTotal Channels:,2\r\nChannel,Name,Function,Range,Gain,Offset,Label\r\n101,A,Temp (Type "
        "K),None,1,0,C\r\n"
        "102,B,Temp (Type K),None,1,0,C\r\nScan,Time,101 <A> (C),Alarm 101,102 <B> (C),Alarm 102\r\n" +
            format_rows("{0},4/3/2025 13:54:{1:02}:250,20.{2},0,21.{3},0")},
       {"Graphtec",
        "Model,GL840\r\nSampling,2s\r\nData\r\nNo.,Date&Time,ms,A,B,Alarm1\r\nNO.,Time,ms,degC,degC,"
        "A1234567890\r\n" +
            format_rows("{0},2025/06/17 12:56:{1:02},0,+20.{2},+21.{3},LLLLLLLLLL")},
       {"PicoLog", "\"\",\"A Last (C)\",\"A Min. (C)\",\"B Ave. (C)\",\"B Max. (C)\"\r\n" +
                       format_rows("\"00:00:{1:02}\",\"20.{2}\",\"19\",\"21.{3}\",\"22\"")},
       {"Diver", "[Logger settings]\r\nLocation=rod\r\n[Data]\r\n12\r\nDate/time;A[°C];B[°C]\r\n" +
                     format_rows("2025/05/03 11:00:{1:02};20,{2};21,{3}") +
                     "END OF DATA FILE OF DATALOGGER FOR WINDOWS\r\n"},
       {"units after the names, and statistics below",
        "t,A °C,B_degC\r\n" + format_rows("{1},20.{2},21.{3}") + "Mean,20.1,21.9\r\nMax,20.2,21.9\r\n"}}));
  CAPTURE(maker);
  const Log log(text, transient + listed);
  REQUIRE(log.times == Vector::LinSpaced(12, 0, 22));
  CHECK(log.values.col(0) == Vector{{20.1, 21.9}});
  CHECK(log.values.col(11) == Vector{{20.177, 21.867}});
}

TEST_CASE("A word for an open thermocouple is a missing reading, and is reported") {
  const std::string word = GENERATE("OPEN", "BURNOUT", "+++++++", "+OVER", "Over range", "O/C", "####");
  const int first_fault = GENERATE(2, 10);
  const Log log("t,A,B\n" + format_rows("{1},20.{2},21.{3}", 0, first_fault) +
                    format_rows("{1},20.{2}," + word, first_fault),
                transient + listed);
  CHECK(log.values.array().isFinite().count() == 12 + first_fault);
  CHECK_THAT(log.notes, Contains(fmt::format("sensor fault and left out, on lines {},", first_fault + 2)));
  CHECK_REFUSED(Log("t,A,B\n0,1,2\n1,2," + word + "\n2,3,warm\n3,4,5\n4,5,6\n", transient + listed),
                "d.csv:4: \"warm\"");
}

TEST_CASE("A table of sensors may have a row of units") {
  const std::string units = GENERATE(",m", "-,m", ",-", "[-],[m]", "text,metres");
  const Log log("t,A,B\n0,1,2\n1,2,3\n", transient + listed, "name,x\n" + units + "\nA,0.25\nB,0.75\n");
  CHECK(log.positions == Points{{0.25, 0.75}});
}
