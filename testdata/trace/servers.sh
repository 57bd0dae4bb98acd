# shellcheck shell=bash disable=SC2034
# Servers and science codes, each started by its own command or by its package's script.

case_nginx() {
    bookworm
    debs nginx libnginx-mod-stream libnginx-mod-http-xslt-filter
    CMD=(nginx -g 'daemon off;')
    serves 80 /
}

case_apache() {
    bookworm
    debs apache2
    CMD=(apache2ctl -D FOREGROUND)
    serves 80 /
}

case_redis() {
    bookworm
    debs redis-server gosu tini
    ENTRYPOINT=(tini -- gosu redis)
    CMD=(redis-server /etc/redis/redis.conf --daemonize no)
    replies 6379 'PING\r\n' PONG
}

case_memcached() {
    bookworm
    debs memcached
    CMD=(/usr/share/memcached/scripts/systemd-memcached-wrapper /etc/memcached.conf)
    replies 11211 'version\r\n' VERSION
}

case_haproxy() {
    bookworm
    debs haproxy
    run_directory haproxy
    files haproxy
    CMD=(haproxy -W -db -f /etc/haproxy/haproxy.cfg -f /etc/haproxy/conf.d)
    serves 8404 /health
}

case_mosquitto() {
    bookworm
    debs mosquitto
    run_directory mosquitto
    CMD=(mosquitto -c /etc/mosquitto/mosquitto.conf)
    # It hangs up on a packet that is cut short, which is an answer too.
    replies 1883 '\x10\x01x' ''
}

case_beanstalkd() {
    bookworm
    debs beanstalkd
    CMD=(sh -c 'service beanstalkd start && tail -f /dev/null')
    replies 11300 'list-tubes\r\n' default
}

case_supervisord() {
    bookworm_python
    debs supervisor lighttpd
    files supervisord
    CMD=(supervisord --nodaemon -c /etc/supervisor/supervisord.conf)
    serves 80 /
}

# Debian's OpenSSH brings its own service directory for runit.
case_runit_sshd() {
    bookworm
    debs runit openssh-server
    run_directory runit/supervise
    CMD=(runsvdir -P /etc/service)
    replies 22 '' SSH-2.0
}

case_php_fpm() {
    bookworm
    debs php8.2-fpm php8.2-mbstring php8.2-sqlite3
    run_directory php
    CMD=(php-fpm8.2 --nodaemonize --force-stderr)
    logs 'ready to handle connections'
}

case_postgresql() {
    bookworm
    debs postgresql
    CMD=(pg_ctlcluster --foreground 15 main start)
    logs 'ready to accept connections'
}

case_mariadb() {
    bookworm
    debs mariadb-server
    CMD=(mariadbd-safe)
    replies 3306 '' MariaDB
}

java() {
    bookworm
    debs default-jre-headless
}

case_tomcat() {
    java
    debs tomcat10
    IMAGE_ENV[CATALINA_HOME]=/usr/share/tomcat10
    IMAGE_ENV[CATALINA_BASE]=/var/lib/tomcat10
    IMAGE_ENV[CATALINA_TMPDIR]=/tmp
    CMD=(/usr/share/tomcat10/bin/catalina.sh run)
    serves 8080 /
}

case_fastqc() {
    java
    debs fastqc
    sample_data
    CMD=(fastqc reads.fastq)
    finishes 'Analysis complete'
}

case_picard() {
    java
    debs picard-tools
    sample_data
    CMD=(PicardCommandLine CreateSequenceDictionary -R genes.fasta)
    finishes 'CreateSequenceDictionary done'
}

case_samtools() {
    bookworm
    debs samtools
    sample_data
    ENTRYPOINT=(samtools)
    CMD=(faidx genes.fasta second)
    finishes '>second'
}

case_bwa() {
    bookworm
    debs bwa
    sample_data
    CMD=(bash -c 'bwa index genes.fasta && bwa mem genes.fasta reads.fastq')
    finishes 'NM:i:0'
}

# Its commands are wrappers in Python and Perl, which choose among compiled programs.
case_bowtie2() {
    bookworm_python
    debs bowtie2
    sample_data
    CMD=(sh -c 'bowtie2-build --quiet genes.fasta genes && bowtie2 -x genes -U reads.fastq')
    finishes 'overall alignment rate'
}

case_blast() {
    bookworm_python
    debs ncbi-blast+
    sample_data
    IMAGE_ENV[BLAST_USAGE_REPORT]=false
    CMD=(blastn -query genes.fasta -subject genes.fasta)
    finishes 'Identities'
}

case_mafft() {
    bookworm
    debs mafft
    sample_data
    CMD=(mafft --auto genes.fasta)
    finishes '>second'
}

case_rserve() {
    bookworm
    debs r-cran-rserve
    CMD=(R -e 'Rserve::run.Rserve()')
    replies 6311 '' Rsrv
}

case_lammps() {
    bookworm_python
    debs lammps openmpi-bin
    sample_data
    CMD=(mpirun --allow-run-as-root --oversubscribe -np 2 lmp -in argon.lammps)
    finishes 'Total wall time'
}

case_octave() {
    bookworm
    debs octave
    CMD=(octave --no-gui --eval 'disp(det(magic(3)))')
    finishes -360
}

case_gromacs() {
    conda_activated gromacs
    WORKDIR=/tmp
    CMD=(gmx solvate -cs spc216 -box 2 -o water.gro)
    finishes 'Number of solvent molecules'
}

case_conda_postgresql() {
    conda_on_path postgresql
    IMAGE_ENV[PGDATA]=/tmp/data
    ENTRYPOINT=(setpriv --reuid nobody --regid nogroup --clear-groups)
    CMD=(sh -c 'initdb --no-sync && exec postgres')
    logs 'ready to accept connections'
}
