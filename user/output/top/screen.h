/* The terminal, while a full-screen view has it. Curses draws into memory, and
 * a stream carries the bytes, so that nothing here waits for the terminal.
 * There is one screen, as curses and signal handlers know of no other. */
#pragma once

#include "output/io/stream.h"

/* Whether standard input and output are a terminal that can show a view. */
int screen_check(struct problem *problem);
/* Writes nothing yet. From here on, a fatal signal restores the terminal. */
int screen_open(struct stream *stream, struct problem *problem);
void screen_close(void);

bool screen_has_gone(void);
bool screen_is_in_foreground(void);

/* Takes the terminal, and says whether it had to. */
bool screen_enter(void);
/* Gives it back, if it was taken. */
void screen_leave(void);

/* A byte or one of curses' KEY_ codes. False if none is waiting. */
bool screen_read_key(int *key);

/* Between these, draw with canvas.h. */
void screen_begin_frame(void);
void screen_end_frame(void);
/* Makes the next frame assume nothing about what the terminal shows. */
void screen_repaint(void);
