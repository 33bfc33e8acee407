// Editing a tuning table that people have edited too, and naming the rows that are of no use.
#include "tune/table.hpp"

#include <fmt/format.h>

#include "support.hpp"

namespace profiler::tune {
namespace {

const std::string small = "{.tile = {32, 32, 32}}";

std::string row(int m, const std::string& config = small, const std::string& type = "f32") {
  return R"({"gfx942", ")" + type + R"(", "RCR", )" + std::to_string(m) + ", 8, 8, 1, " + config +
         ", 1}";
}

std::string row_with(int m, const std::string& calls) {
  const std::string plain = row(m);
  return plain.substr(0, plain.size() - 1) + ", {" + calls + "}}";
}

// Its first row is in line 6. As the id is no digest, tune leaves it alone.
std::string table(const std::string& rows, const std::string& id = "mine") {
  return "// ckgemm tuning table, format 1\n#if !defined(CK_TUNING_TABLE_" + id +
         ")\n#define CK_TUNING_TABLE_" + id + "\nnamespace ck_tuning_table_" + id +
         " {\nconstexpr ck::TunedGemm rows[] = {\n" + rows +
         "};\nconst ck::TuningTable<rows> table;\n}\n#endif\n";
}

std::string with_crlf(const std::string& text) {
  std::string result;
  for (const std::string& line : lines_with(text)) result += line + "\r\n";
  return result;
}

class TableFile : public InFolder {
 protected:
  // Measures a winner for row(m), and returns the file's new text.
  std::string tuned(const std::string& text, int m, const std::string& config = winner_) {
    write("t.hpp", text);
    const GemmProblem problem = ck::detail::tuned_problem("f32", "RCR", m, 8, 8, 1);
    EXPECT_TRUE(update_table(path_, {"gfx942", problem, config, 1, "won; list:2"}));
    return read("t.hpp");
  }
  static std::string won(int m) { return row(m, winner_) + ",  // measured: won; list:2"; }

  std::string reports(const std::string& text) {
    write("t.hpp", text);
    std::string all;
    for (const auto& [origin, cause] : check_table(path_))
      all += fmt::format("{}: {}\n", origin, cause);
    return all;
  }

  static inline const std::string winner_ = "{.tile = {64, 64, 32}}";
  const fs::path path_ = folder_ / "t.hpp";
};

TEST_F(TableFile, ANewRowChangesNothingElse) {
  const std::string split = "{.tile = {64, 64, 32}, .precision = ck::Precision::split}";
  const std::string others[] = {
      row(16, split) + ",\n",
      row(24) + ",\n" + row(24) + ",  // Twice.\n",
      "// " + row(16) + ",\n/* " + row(16) + ",\n}; */\n" + row(24) + "\n",
      "// Swallows the next line: \\\n" + row(16) + ",\n" + row(24) + ",\n",
      "#if 0\n" + row(16) + ", it's off\n#endif\n" + row(24) + ",\n",
      "{\"gfx942\", \"f32\",  // Why.\n \"RCR\", 24, 8, 8, 1,\n " + small + ", 1\n},\n",
      row(16, "{.tile = {33, 32, 32}}") + ",\n",
      row(24, "my_config") + ",\n"};
  for (const std::string& rows : others) {
    const auto file = [&](const std::string& added) {
      return "\xef\xbb\xbf// Ours.\n" + table(added + rows) + "const char* s = \"/* {\";\n" +
             table(row(40) + ",\n", "second");
    };
    EXPECT_EQ(tuned(file(""), 16), file("    " + won(16) + "\n"));
    EXPECT_EQ(tuned(with_crlf(file("")), 16), with_crlf(file("    " + won(16) + "\n")));
  }
}

TEST_F(TableFile, ViewsAreReadAsTheyAreWrittenAndSetARowApart) {
  const auto row_of = [](const std::string& calls) {
    return R"({"gfx942", "e4m3>bf16", "RCR", 8, 8, 8, 1, {.tile = {32, 32, 128}}, 1, {)"
           R"x(.epilogue = "silu()")x" +
           calls + "}},\n";
  };
  std::string rows = row_of("");
  for (const auto& [a, b] : {std::pair{"scaled<1, 128>(f32)", "scaled<128, 128>(f32)"},
                             {"scaled<1, 32>(e8m0) | gathered()", "gated()"},
                             {"gathered()", "scaled<whole, 1>(bf16) | gated_interleaved()"}}) {
    TableRow written{"gfx942", ck::detail::tuned_problem("e4m3>bf16", "RCR", 8, 8, 8, 1, true),
                     "{.tile = {32, 32, 128}}"};
    written.epilogue.activation = Activation::silu;
    ASSERT_TRUE(add_views(written.problem, a, true) && add_views(written.problem, b, false));
    EXPECT_EQ(written.text() + ",\n", row_of(fmt::format(R"(, .a = "{}", .b = "{}")", a, b)));
    rows += written.text() + ",\n";
  }
  EXPECT_EQ(reports(table(rows)), "");
  EXPECT_EQ(keys_in_table(path_).size(), 4);
  for (const std::string views :
       {"scaled", "scaled<128>(f32)", "scaled<96, 1>(f32)", "scaled<16, 1>(f32)", "gathered()",
        "scaled<99999999999, 1>(f32)", "scaled<32, 1>(int8)", "scaled<32, 1>(f16, int4)",
        "scaled<32, 1>(f32) |", "scaled<32, 1>(f32) gated()", "gated() | gated()"}) {
    EXPECT_TRUE(holds(reports(table(row_of(", .b = \"" + views + "\""))), "cannot be used: .b is"));
  }
}

TEST_F(TableFile, ANewRowFitsAfterAnyOther) {
  EXPECT_EQ(tuned(table(row(8) + " /* Last. */\n"), 16),
            table(row(8) + ", /* Last. */\n    " + won(16) + "\n"));
  EXPECT_EQ(tuned(table(row(8) + "," + row(24)), 16),
            table(row(8) + ",\n    " + won(16) + "\n    " + row(24)));
  EXPECT_EQ(tuned(table(row(8)), 16), table(row(8) + ",\n    " + won(16) + "\n    "));
}

TEST_F(TableFile, AReplacedRowLeavesItsCommentsAndItsNeighbours) {
  EXPECT_EQ(tuned(table(row(16) + ",  // estimated: slow; a.csv:12\n"), 16), table(won(16) + "\n"));
  EXPECT_EQ(tuned(table(row(16, "/* Why. */ " + small) + ",  // measured: x; a:1 Ask Kim.\n"), 16),
            table("/* Why. */\n    // Ask Kim.\n    " + won(16) + "\n"));
  EXPECT_EQ(tuned(table(row(16) + "," + row(16) + ",\n"), 16),
            table(won(16) + "\n    " + row(16) + ",\n"));
  EXPECT_EQ(tuned(table(row(8) + ",\n") + table(row(16) + ",\n", "second"), 16),
            table(row(8) + ",\n") + table(won(16) + "\n", "second"));
}

TEST_F(TableFile, OnlyItsOwnRemarksAreReplaced) {
  for (const std::string own :
       {"// measured: x split_k=2, 1.5e+04 us, 1.25 times the untuned speed; run:a b.csv:3",
        "// estimated: x, 3.91% of the output checked, by the model alone; a:1"}) {
    EXPECT_EQ(tuned(table(row(16) + ",  " + own + "\n"), 16), table(won(16) + "\n"));
  }
  for (const std::string users :
       {"// estimated by Kim; see ticket:42 for why", "// measured: x, in a hot room; a.csv:3"}) {
    EXPECT_EQ(tuned(table(row(16) + ",  " + users + "\n"), 16),
              table(users + "\n    " + won(16) + "\n"));
  }
}

TEST_F(TableFile, ARowWithAnExpressionIsNeitherReplacedNorHidden) {
  const std::string text = table(row(16, "my_config") + ",\n");
  write("t.hpp", text);
  const GemmProblem problem = ck::detail::tuned_problem("f32", "RCR", 16, 8, 8, 1);
  EXPECT_FALSE(update_table(path_, {"gfx942", problem, small, 1, "won; list:2"}));
  EXPECT_EQ(read("t.hpp"), text);
}

TEST_F(TableFile, AnErasedRowLeavesNoEmptyArray) {
  EXPECT_EQ(tuned(table("  " + row(16) + ",\n" + row(24) + ",\n"), 16, ""), table(row(24) + ",\n"));
  const std::string emptied = tuned(table(row(16) + ",\n"), 16, "");
  EXPECT_TRUE(holds(emptied, "{\n{\"none\", "));
  EXPECT_EQ(reports(emptied), "");
  EXPECT_EQ(tuned(emptied, 24), table(won(24) + "\n"));
  EXPECT_EQ(tuned(tuned("", 16, ""), 24), tuned("", 24));
}

TEST_F(TableFile, ACopyThatIsTunedFurtherGetsAGuardOfItsOwn) {
  const std::string first = tuned("", 16), second = tuned(first, 24);
  EXPECT_FALSE(holds(reports(first + second), "include guard"));
  EXPECT_TRUE(holds(reports(first + first), "include guard"));
  const std::string id = words_of(lines_with(second, "#define").at(0)).at(1).substr(16);
  EXPECT_EQ(lines_with(second, id).size(), 3);
}

TEST_F(TableFile, EachRowOfNoUseIsNamedWithItsCause) {
  const auto other = [](const std::string& start) {
    return "{" + start + ", {.tile = {32, 32, 32}}, 1}";
  };
  const std::pair<std::string, const char*> cases[] = {
      {row(9, "{.tile = {24, 32, 32}}"), "make .tile's M and N multiples of 16"},
      {row(9, "{.tile = {512, 512, 64}, .waves = {2, 2}}"), "do not fit in LDS"},
      {row(9, "{.tile = {32, 32, 32}, .waves = {0, 1}}"), "power of two"},
      {row(9, "{.tile = {32, 32, 32}, .waves = {268435456, 1}}"), "too large"},
      {row(9, "{.tile = {32, 32, 32}, .family = ck::Family::wgmma}"), "lacks the family wgmma"},
      {row(9, "{.tile = {32, 32, 32}, .family = ck::Family::xld}"), "must be one of"},
      {row(9, "{.tile = {32, 32, 32}, .stagse = 1}"), ".stagse has no place"},
      {row(9, "{.tile = {32, 32, 32}, .precision = ck::Precision::tf32}", "f16"), "only float"},
      {R"({"gfx90a", "f32", "RCR", 9, 8, 8, 1, {.tile = {32, 32, 32}, .precision = ck::Precision::tf32}, 1})",
       "gfx90a lacks the precision tf32"},
      {row(9, small, "fp16"), "the type is \"fp16\""},
      {row(9, "my_config"), "cannot read my_config"},
      {other(R"("MI300X", "f32", "RCR", 9, 8, 8, 1)"), "the chip is \"MI300X\""},
      {other(R"("gfx942:xnack-", "f32", "RCR", 9, 8, 8, 1)"), "the chip is"},
      {other(R"("gfx11-generic", "f32", "RCR", 9, 8, 8, 1)"), "the chip is"},
      {other(R"("gfx942", "f32", "NT", 9, 8, 8, 1)"), "the layout is \"NT\""},
      {other(R"("gfx942", "f32", "RCR", 9, 8, 8, 0)"), "batch is 0"},
      {other(R"("gfx942", "f32", "RCR", 9, 4'294'967'296, 8, 1)"), "n is 4'294'967'296"},
      {R"({"gfx942", "f32", "RCR", 9, 8, 8, 1, {.tile = {32, 32, 32}}, -2})", "split_k is -2"},
      {R"({"gfx942", "f32", "RCR", 9, 8})", "lacks a field"},
      {row(9, small, "f32xint8>f32"), "the type is"},
      {row(9, small, "f16>int8"), "the type is"},
      {row_with(9, ".m = {9, 8}"), "its range of .m is empty"},
      {row_with(9, ".m = {1, 9}, .n = {1, 9}"), "both .m and .n"},
      {row_with(9, R"t(.epilogue = "relu() | plus(f16)")t"), "the epilogue is"},
      {row_with(9, R"t(.epilogue = "plus(f16) |")t"), "the epilogue is"},
      {row_with(9, R"t(.epilogue = "plus(f64) | gelu()")t"), "do not take f64"},
      {row_with(9, ".experts = 2, .list = 2"), "has no experts"},
      {row_with(9, ".m = mine"), "cannot read mine"},
      {other(R"("gfx942", "f32", "RCC", 8, 16, 8, 1)"), "hidden by the one in line 6"}};
  for (const auto& [text, cause] : cases) {
    const std::vector<std::string> lines = lines_with(reports(table(row(16) + ",\n" + text)));
    ASSERT_EQ(lines.size(), 1) << text;
    EXPECT_TRUE(holds(lines[0], "t.hpp:7: "));
    EXPECT_TRUE(holds(lines[0], cause));
  }
}

TEST_F(TableFile, RowsForOtherCallsOfTheSameSizesStay) {
  std::string others;
  for (const char* calls : {".experts = 2", ".list = 2", R"t(.epilogue = "relu()")t",
                            R"t(.epilogue = "silu()")t", ".precision = ck::Precision::tf32"}) {
    others += row_with(16, calls) + ",\n";
  }
  others += row_with(24, ".m = {1, 24}") + ",\n";
  EXPECT_EQ(reports(table(others)), "");
  EXPECT_EQ(tuned(table(others), 16), table("    " + won(16) + "\n" + others));
}

TEST_F(TableFile, RangesMayOverlapButNotRepeat) {
  const std::string ranged = row_with(16, ".m = {1, 32}") + ",\n";
  EXPECT_EQ(reports(table(ranged + row_with(24, ".m = {9, 32}"))), "");
  EXPECT_TRUE(holds(reports(table(ranged + row_with(24, ".m = {1, 32}"))), "is hidden by"));
  EXPECT_EQ(tuned(table(ranged + row(16) + ",\n"), 16), table(ranged + won(16) + "\n"));
}

TEST_F(TableFile, AnEstimateTakesNoCallsFromAMeasuredRow) {
  const auto add = [&](int m, TunedRange range, bool estimated, const char* type = "f32") {
    return update_table(path_, {.chip = "gfx942",
                                .problem = ck::detail::tuned_problem(type, "RCR", m, 8, 8, 1),
                                .config = small,
                                .remark = "won; list:2",
                                .estimated = estimated,
                                .range = range});
  };
  const auto ranges = [&] {
    std::string text;
    for (const auto& [key, range] : keys_in_table(path_)) {
      text += fmt::format("{}:{}-{} ", key.sizes.m, range.sizes().first, range.sizes().last);
    }
    return text;
  };
  // A measured row removes the estimates that would go before it, and only those.
  EXPECT_TRUE(add(8, {}, true) && add(20, {}, true) && add(48, {.m = {9, 48}}, true));
  EXPECT_TRUE(add(100, {.m = {49, 100}}, true));
  EXPECT_TRUE(add(64, {.m = {17, 64}}, false));
  EXPECT_EQ(ranges(), "8:0-0 64:17-64 100:49-100 ");

  const std::string before = read("t.hpp");
  EXPECT_FALSE(add(48, {.m = {1, 48}}, true));
  EXPECT_FALSE(add(63, {.m = {49, 63}}, true));
  EXPECT_FALSE(add(17, {}, true));
  EXPECT_EQ(read("t.hpp"), before);

  EXPECT_TRUE(add(8, {.m = {1, 32}}, true) && add(65, {.m = {17, 65}}, true));
  EXPECT_TRUE(add(48, {.m = {1, 48}}, true, "f16"));
  EXPECT_EQ(ranges(), "8:1-16 48:1-48 64:17-64 65:0-0 100:49-100 ");

  // A range of M goes before one of N, which it crosses.
  write("t.hpp", table(row_with(16, ".n = {1, 8}") + ",\n"));
  EXPECT_TRUE(add(32, {.m = {1, 32}}, true));
  EXPECT_EQ(ranges(), "16:1-8 32:17-32 ");
}

TEST_F(TableFile, GoodRowsOfAnyChipOrSpellingAreNotNamed) {
  EXPECT_EQ(reports(table(row(16) + ",\n" + row(16, "{{32, 32, 32}, {1, 1}, 1}", "f16") + R"(,
      {"gfx942", "f32", "RCR", 16, 8, 8, 1, {.tile{64, 64, 32}, .precision = ck::Precision::tf32}, 1},
      {"gfx1100", "f16", "RCR", 16, 8, 8, 1, ck::GemmConfig{.tile = {32, 32, 32}}, ck::stream_k},
      {.chip = "sm_90", .type = "bf16", .layout = "RCR", .m = 0x10, .n = 8LL, .k = 8, .batch = 1,
       .config = {.tile = {64, 64, 64}, .stages = 4, .family = ck::Family::wgmma}, .split_k = 2})")),
            "");
}

TEST_F(TableFile, WhatCannotBeEditedSafelyIsRefused) {
  const std::string good = table(row(16) + ",\n");
  const std::pair<std::string, const char*> cases[] = {
      {"puts(\"// ckgemm tuning table, format 1\");\n", "is not a tuning table"},
      {"// ckgemm tuning table, format 1\nSome notes.\n", "lacks its rows"},
      {good + "// ckgemm tuning table, format 3\n", "has format 3"},
      {good.substr(0, good.find("#endif")), "an #if without an #endif in line 2"},
      {good + "/* ", "a comment that never ends"},
      {good + "std::array<ck::TunedGemm, 1> more;\n", "not declared as tune declares"},
      {table("#ifdef BIG\n" + row(16) + ",\n#endif\n"), "a directive among its rows in line 6"},
      {table(row(16) + "\n" + row(24) + "\n"), "no whole row in line 6"},
      {table("=======\n" + row(16) + ",\n"), "no whole row in line 6"},
      {table(std::string(100000, '{')), "no whole row in line 6"}};
  for (const auto& [text, cause] : cases) {
    try {
      ADD_FAILURE() << cause << " was accepted: " << reports(text);
    } catch (const UsageError& error) {
      EXPECT_TRUE(holds(error.what(), cause));
    }
  }
}

}  // namespace
}  // namespace profiler::tune
