/* Where a CPython keeps its frames, its code objects and their names. */
#include <pthread.h>
#include <sys/param.h>

#include "runtimes/python/python.h"

/* A string that is not ASCII also has a UTF-8 form, and a size for that. */
#define UTF8_FORM_BYTES 16
/* Before the bytecode, or the pointer to its copies. No table gives it. */
#define FIRST_TRACEABLE_BEFORE 16
/* In _PyRuntime, after the GIL's two mutexes, which are larger on arm64. */
#define CURRENT_THREAD_3_8 (1288 + 2 * sizeof(pthread_mutex_t))

static struct python_frames frames_3_8(int minor)
{
	return (struct python_frames){
		.current_thread = minor == 8 ? CURRENT_THREAD_3_8 : 0,
		.top = 24,
		.previous = 24,
		.code = 32,
		.instruction = minor == 10 ? 96 : 104,
		.file = 104,
		.function = 112,
		.first_line = 40,
		.lines = 120,
		.type = 8,
		.ascii_text = 48,
		.wide_text = 72,
		.width_bit = 2,
		.line_format =
			minor == 10 ? PYTHON_LINES_3_10 : PYTHON_LINES_3_8,
	};
}

static const struct python_frames frames_3_11 = {
	.top = 56,
	.through_c_frame = true,
	.top_in_c_frame = 8,
	.previous = 48,
	.code = 32,
	.instruction = 56,
	.owner = 69,
	.file = 112,
	.function = 120,
	.first_line = 72,
	.lines = 136,
	.bytecode = 184,
	.first_traceable = 168,
	.type = 8,
	.ascii_text = 48,
	.wide_text = 72,
	.width_bit = 2,
	.line_format = PYTHON_LINES_3_11,
};

static const struct python_frames frames_3_12 = {
	.top = 56,
	.through_c_frame = true,
	.previous = 8,
	.instruction = 56,
	.owner = 70,
	.file = 112,
	.function = 120,
	.first_line = 68,
	.lines = 136,
	.bytecode = 192,
	.first_traceable = 176,
	.has_serial_numbers = true,
	.type = 8,
	.ascii_text = 40,
	.wide_text = 56,
	.width_bit = 2,
	.line_format = PYTHON_LINES_3_11,
};

static struct python_frames published_frames(const struct binary *binary,
					     const struct python_build *build)
{
	/* The entries for a frame, and for a code object, keep their order. */
	static const struct {
		uint16_t top, frame, code, type, ascii_text;
	} entries[] = {
		[13] = { 184, 232, 280, 360, 560 },
		[14] = { 208, 256, 320, 408, 640 },
		[15] = { 208, 320, 384, 472, 736 },
	};
#define PUBLISHED(entry, index)            \
	python_debug_offset(binary, build, \
			    entries[minor].entry + (index) * sizeof(uint64_t))
	int minor = MIN(build->minor, NEWEST_MINOR);
	bool has_copies = build->free_threaded && build->minor >= 14;
	struct python_frames frames = {
		.top = PUBLISHED(top, 0),
		.previous = PUBLISHED(frame, 0),
		.code = PUBLISHED(frame, 1),
		.instruction = PUBLISHED(frame, 2),
		.owner = PUBLISHED(frame, 4),
		.copy_index = has_copies ? PUBLISHED(frame, 6) : 0,
		.file = PUBLISHED(code, 0),
		.function = PUBLISHED(code, 1),
		.lines = PUBLISHED(code, 3),
		.first_line = PUBLISHED(code, 4),
		.bytecode = PUBLISHED(code, 8),
		.copies = has_copies ? PUBLISHED(code, 9) : 0,
		.type = PUBLISHED(type, 0),
		.ascii_text = PUBLISHED(ascii_text, 0),
		/* Those builds give the flag before it a byte of its own. */
		.width_bit = has_copies ? 8 : 2,
		.has_serial_numbers = true,
		.line_format = PYTHON_LINES_3_11,
	};
#undef PUBLISHED

	frames.wide_text = (uint16_t)(frames.ascii_text + UTF8_FORM_BYTES);
	frames.first_traceable =
		(uint16_t)((has_copies ? frames.copies : frames.bytecode) -
			   FIRST_TRACEABLE_BEFORE);
	return frames;
}

struct python_frames python_find_frames(const struct binary *binary,
					const struct python_build *build)
{
	struct python_frames frames;
	size_t frame_bytes, code_bytes;

	if (build->minor >= 13)
		frames = published_frames(binary, build);
	else if (build->minor >= 11)
		frames = build->minor == 11 ? frames_3_11 : frames_3_12;
	else
		frames = frames_3_8(build->minor);
	/* Each ends with the last field that is read. */
	frame_bytes =
		MAX(frames.instruction + sizeof(uint64_t), frames.owner + 1U);
	code_bytes = MAX(frames.lines + sizeof(uint64_t), frames.bytecode);
	if (frame_bytes > OBJECT_COPY_BYTES || code_bytes > OBJECT_COPY_BYTES ||
	    frames.first_traceable >= code_bytes ||
	    frames.copy_index >= frame_bytes)
		return (struct python_frames){ 0 };
	frames.frame_bytes = (uint16_t)frame_bytes;
	frames.code_bytes = (uint16_t)code_bytes;
	return frames;
}
