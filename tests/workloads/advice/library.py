"""A Django service that keeps its catalogue in memory. Each request loads rows
that refer to each other, and so leaves cycles. With FREEZE set, it follows the
advice python-freeze. With LEAK set, it keeps some rows of each request."""
import gc
import os

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="none",
    INSTALLED_APPS=[__name__],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3",
                           "NAME": ":memory:"}})
django.setup()


class Author(models.Model):
    name = models.TextField()


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE)


VIEWED = []


def shelf(request):
    if os.environ.get("LEAK"):
        VIEWED.append(list(Book.objects.all()[:200]))
    authors = Author.objects.filter(id__lte=40).prefetch_related("book_set")
    return JsonResponse({author.name: len(author.book_set.all())
                         for author in authors})


def fill_database():
    with connection.schema_editor() as editor:
        editor.create_model(Author)
        editor.create_model(Book)
    with connection.cursor() as cursor:
        cursor.executemany("insert into library_author values (%s, %s)",
                           [(key, str(key)) for key in range(1, 501)])
        cursor.executemany("insert into library_book values (%s, %s)",
                           [(key, 1 + key % 500) for key in range(20_000)])


fill_database()
CATALOGUE = list(Book.objects.select_related("author"))
urlpatterns = [path("", shelf)]
application = get_wsgi_application()
if os.environ.get("FREEZE"):
    gc.freeze()
