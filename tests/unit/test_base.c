#include "unit.h"

#include <jansson.h>
#include <locale.h>

#include "base/clock.h"
#include "base/memory.h"

static int64_t duration(const char *text, int64_t bare_unit)
{
	int64_t ns;

	return parse_duration(text, bare_unit, &ns) ? ns : -1;
}

TEST(durations_parse_with_and_without_a_unit)
{
	assert_int_equal(duration("250us", SECOND), 250000);
	assert_int_equal(duration("5ms", SECOND), 5000000);
	assert_int_equal(duration("1.5s", MILLISECOND), 1500000000);
	assert_int_equal(duration("2m", SECOND), 120 * SECOND);
	assert_int_equal(duration("1h", SECOND), 3600 * SECOND);
	assert_int_equal(duration(".3", MILLISECOND), 300000);
	assert_int_equal(duration("0", SECOND), 0);
}

TEST(what_is_no_duration_is_refused)
{
	const char *bad[] = { "",    "s",    ".",	    "-1", "nan",
			      "1e3", "0x10", "1.2.3",	    " 1", "1 s",
			      "1M",  "1,5s", "99999999999h" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(duration(bad[i], SECOND), -1);
}

TEST(sizes_parse)
{
	int64_t bytes;

	assert_true(parse_size("4096", &bytes) && bytes == 4096);
	assert_true(parse_size("64k", &bytes) && bytes == 65536);
	assert_true(parse_size("1.5MiB", &bytes) && bytes == 1572864);
	assert_false(parse_size("4x", &bytes));
}

TEST(labels_round_into_the_next_unit)
{
	assert_string_equal(duration_label(61000).text, "61us");
	assert_string_equal(duration_label(1400000).text, "1.4ms");
	assert_string_equal(duration_label(999600).text, "1.0ms");
	assert_string_equal(duration_label(5660000000).text, "5.66s");
	assert_string_equal(duration_label(-1).text, "");
}

TEST(any_label_fits_six_columns_and_is_close)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		int64_t ns = (int64_t)(next_random(&seed) >> (13 + i % 51));
		struct label label = duration_label(ns);

		assert_in_range(strlen(label.text), 3, 6);
		assert_in_range(duration(label.text, 0), ns - ns / 20,
				ns + ns / 19);
	}
}

static void assert_fitted(const char *raw, int columns, const char *expected)
{
	struct text text = { 0 };

	text_add_fitted(&text, raw, columns);
	assert_string_equal(text_string(&text), expected);
	text_free(&text);
}

TEST(control_and_invalid_bytes_are_escaped)
{
	assert_fitted("a\n\033\\", 80, "a\\x0a\\x1b\\\\");
	assert_fitted("caf\xc3\xa9 \xf0\x9f\x98\x80", 80,
		      "caf\xc3\xa9 \xf0\x9f\x98\x80");
	/* Cut short, overlong, a surrogate, and the one-character CSI. */
	assert_fitted("\xe2\x82", 80, "\\xe2\\x82");
	assert_fitted("\xc0\xaf", 80, "\\xc0\\xaf");
	assert_fitted("\xed\xa0\x80", 80, "\\xed\\xa0\\x80");
	assert_fitted("\xc2\x9b", 80, "\\xc2\\x9b");
}

TEST(fitting_counts_columns_and_keeps_characters_whole)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_fitted("12345678", 8, "12345678");
	assert_fitted("123456789", 8, "12345...");
	assert_fitted("123\n56789", 8, "123...");
	assert_fitted("日本語日本語", 8, "日本...");
}

static void unescape(const char *escaped, char *raw)
{
	while (*escaped) {
		if (escaped[0] == '\\' && escaped[1] == 'x') {
			*raw++ = (char)strtol(
				(char[]){ escaped[2], escaped[3], 0 }, NULL,
				16);
			escaped += 4;
		} else {
			*raw++ = *escaped;
			escaped += *escaped == '\\' ? 2 : 1;
		}
	}
	*raw = '\0';
}

TEST(any_bytes_escape_to_utf8_and_back)
{
	uint64_t seed = 2;

	for (int round = 0; round < 5000; round++) {
		char raw[17] = "", back[17];
		struct text text = { 0 };
		json_t *valid;

		for (int i = 0; i < 16; i++)
			raw[i] = (char)(next_random(&seed) % 255 + 1);
		text_add_escaped(&text, raw);
		valid = json_string(text.data);
		assert_non_null(valid);
		assert_null(strpbrk(text.data, "\n\r\033\177"));
		unescape(text.data, back);
		assert_string_equal(back, raw);
		json_decref(valid);
		text_free(&text);
	}
}

TEST(integers_and_timestamps_are_written_exactly)
{
	struct text text = { 0 };

	text_add_integer(&text, INT64_MIN);
	text_add_integer(&text, 0);
	text_add_timestamp(&text, 1798200000 * SECOND + 42999);
	text_add_timestamp(&text, 1798200001 * SECOND);
	assert_string_equal(text.data, "-92233720368547758080"
				       "2026-12-25T12:00:00.000042Z"
				       "2026-12-25T12:00:01.000000Z");
	text_free(&text);
}

RUN_TESTS(cmocka_unit_test(durations_parse_with_and_without_a_unit),
	  cmocka_unit_test(what_is_no_duration_is_refused),
	  cmocka_unit_test(sizes_parse),
	  cmocka_unit_test(labels_round_into_the_next_unit),
	  cmocka_unit_test(any_label_fits_six_columns_and_is_close),
	  cmocka_unit_test(control_and_invalid_bytes_are_escaped),
	  cmocka_unit_test(fitting_counts_columns_and_keeps_characters_whole),
	  cmocka_unit_test(any_bytes_escape_to_utf8_and_back),
	  cmocka_unit_test(integers_and_timestamps_are_written_exactly))
