# The full image has the compiler that gensim needs. The final image gets only the finished environment.
FROM python:3.14 AS build
RUN pip install uv && uv venv --seed /opt/clearsense
ENV VIRTUAL_ENV=/opt/clearsense UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
COPY requirements.txt /source/
RUN uv pip install --requirements /source/requirements.txt
COPY . /source
RUN uv pip install --no-deps /source && /opt/clearsense/bin/python -m providers.install_gensim

FROM python:3.14-slim
ENV PATH=/opt/clearsense/bin:$PATH PYTHONUNBUFFERED=1
ENV CLEARSENSE_HOME=/data/home CLEARSENSE_CACHE=/data/cache HF_HOME=/data/hub
COPY --from=build /opt/clearsense /opt/clearsense
RUN useradd --create-home clearsense && install -d -o clearsense /data

USER clearsense
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["clearsense"]
CMD ["start", "--host", "0.0.0.0"]
