#include "launcher/watch_canvas.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/printable.h"

static size_t room_left(const struct canvas *canvas)
{
    return canvas->frame->columns - MIN(canvas->column + canvas->gap, canvas->frame->columns);
}

static size_t put_within(struct canvas *canvas, enum ink ink, const char *text, size_t most)
{
    if (!*text || most == 0 || canvas->lines >= canvas->frame->lines)
        return 0;
    bool is_inked = ink != INK_PLAIN && canvas->frame->has_colour;
    buffer_printf(&canvas->text, "%*s", (int)canvas->gap, "");
    if (is_inked)
        buffer_printf(&canvas->text, "\033[%dm", ink);
    size_t width = printable_append(&canvas->text, text, most);
    buffer_append_text(&canvas->text, is_inked ? "\033[m" : "");
    canvas->column += canvas->gap + width;
    canvas->gap = 0;
    return width;
}

void canvas_put(struct canvas *canvas, enum ink ink, const char *text)
{
    put_within(canvas, ink, text, room_left(canvas));
}

void canvas_cell(struct canvas *canvas, enum ink ink, const char *text, size_t width, bool to_right)
{
    size_t lead = to_right ? width - MIN(printable_width(text), width) : 0;
    canvas->gap += lead;
    size_t taken = put_within(canvas, ink, text, MIN(width - lead, room_left(canvas)));
    canvas->gap += width - lead - taken + CELL_GAP;
}

void canvas_repeat(struct canvas *canvas, enum ink ink, char mark, size_t count)
{
    char *marks = memset(xcalloc(count + 1, 1), mark, count);
    canvas_put(canvas, ink, marks);
    free(marks);
}

void canvas_end_line(struct canvas *canvas)
{
    if (canvas->lines++ < canvas->frame->lines)
        buffer_append_text(&canvas->text, "\n");
    canvas->column = canvas->gap = 0;
}

/* The last blank up to which the text fits, or NULL if all of it does or no word does. */
static char *find_fold(char *text, size_t room)
{
    char *fold = NULL;
    size_t width = 0;
    for (char *word = text; width <= room;) {
        char *end = strchrnul(word, ' ');
        char after = *end;
        *end = '\0';
        width += printable_width(word);
        *end = after;
        if (width++ > room)
            break;
        if (!after)
            return NULL;
        fold = end;
        word = end + 1;
    }
    return fold;
}

void canvas_sentence(struct canvas *canvas, enum ink ink, size_t indent, const char *text, size_t most_lines)
{
    char *copy = xstrdup(text);
    bool wraps = canvas->frame->wraps;
    for (char *rest = copy; rest; most_lines--) {
        canvas->gap = indent + (rest == copy ? 0 : CELL_GAP);
        char *fold = wraps && most_lines > 1 ? find_fold(rest, room_left(canvas)) : NULL;
        if (fold)
            *fold++ = '\0';
        put_within(canvas, ink, rest, wraps ? room_left(canvas) : ANY_WIDTH);
        canvas_end_line(canvas);
        rest = fold;
    }
    free(copy);
}
